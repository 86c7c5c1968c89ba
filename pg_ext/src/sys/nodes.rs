//! Looking into the parser's and planner's trees.

use std::ffi::c_void;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, List, NodeTag, Oid};
use windrow_core::Result;

use super::datum::{Codec, Datum};

/// An expression in a tree that lasts for `'a`, or none.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub(super) *mut pg_sys::Node, PhantomData<&'a ()>);

/// The kinds of expression that Windrow tells apart.
pub enum Expression<'a> {
    /// System columns and the whole row have numbers below 1.
    Column {
        number: i16,
    },
    Constant,
    /// A parameter of the statement, such as `$1`.
    Parameter,
    Function {
        function: Oid,
        arguments: Vec<Node<'a>>,
    },
    /// `left op right`, or `left op ANY (right)`.
    Operator {
        operator: Oid,
        collation: Oid,
        operands: Vec<Node<'a>>,
        is_any: bool,
    },
    /// A cast that changes no bits.
    Relabel(Node<'a>),
    NullTest(Node<'a>),
    Other,
}

impl<'a> Node<'a> {
    /// # Safety
    /// `node` is null, or an expression that lasts for `'a`.
    pub(super) unsafe fn new<T>(node: *mut T) -> Self {
        Self(node.cast(), PhantomData)
    }

    pub fn expression(self) -> Expression<'a> {
        // SAFETY: each node is cast to the type that its tag names, and holds expressions.
        unsafe {
            let list = |list| {
                items::<()>(list)
                    .into_iter()
                    .map(|node| Self::new(node))
                    .collect()
            };
            let operator = |operator, collation, operands, is_any| Expression::Operator {
                operator,
                collation,
                operands: list(operands),
                is_any,
            };
            if let Some(column) = cast::<pg_sys::Var>(self.0, NodeTag::T_Var) {
                Expression::Column {
                    number: column.varattno,
                }
            } else if pgrx::is_a(self.0, NodeTag::T_Const) {
                Expression::Constant
            } else if cast::<pg_sys::Param>(self.0, NodeTag::T_Param)
                .is_some_and(|parameter| parameter.paramkind == pg_sys::ParamKind::PARAM_EXTERN)
            {
                Expression::Parameter
            } else if let Some(call) = cast::<pg_sys::FuncExpr>(self.0, NodeTag::T_FuncExpr) {
                let (function, arguments) = (call.funcid, list(call.args));
                Expression::Function {
                    function,
                    arguments,
                }
            } else if let Some(test) = cast::<pg_sys::OpExpr>(self.0, NodeTag::T_OpExpr) {
                operator(test.opno, test.inputcollid, test.args, false)
            } else if let Some(test) =
                cast::<pg_sys::ScalarArrayOpExpr>(self.0, NodeTag::T_ScalarArrayOpExpr)
                && test.useOr
            {
                operator(test.opno, test.inputcollid, test.args, true)
            } else if let Some(cast) = cast::<pg_sys::RelabelType>(self.0, NodeTag::T_RelabelType) {
                Expression::Relabel(Self::new(cast.arg))
            } else if let Some(test) = cast::<pg_sys::NullTest>(self.0, NodeTag::T_NullTest) {
                Expression::NullTest(Self::new(test.arg))
            } else {
                Expression::Other
            }
        }
    }

    /// Lends a constant. Any other expression is NULL.
    pub fn constant<R>(self, read: impl FnOnce(Datum) -> R) -> Result<R> {
        // SAFETY: the tag is checked, and the codec is for the constant's type.
        unsafe {
            let Some(constant) = cast::<pg_sys::Const>(self.0, NodeTag::T_Const) else {
                return Ok(read(Datum::NULL));
            };
            let datum = (!constant.constisnull).then_some(constant.constvalue);
            Ok(read(Datum::new(&Codec::of(constant.consttype)?, datum)))
        }
    }

    /// Whether it can be evaluated anywhere in its statement, and gives the same each time.
    pub fn is_fixed_for_statement(self) -> bool {
        /// Stops at what is set anew for each row, here or in an outer query.
        #[pgrx::pg_guard]
        unsafe extern "C-unwind" fn varies(node: *mut pg_sys::Node, context: *mut c_void) -> bool {
            // SAFETY: the walker gives null or a node of the tree.
            unsafe {
                let tags = [
                    NodeTag::T_Var,
                    NodeTag::T_PlaceHolderVar,
                    NodeTag::T_SubPlan,
                    NodeTag::T_AlternativeSubPlan,
                ];
                tags.iter().any(|tag| pgrx::is_a(node, *tag))
                    || cast::<pg_sys::Param>(node, NodeTag::T_Param).is_some_and(|parameter| {
                        parameter.paramkind != pg_sys::ParamKind::PARAM_EXTERN
                    })
                    || pg_sys::expression_tree_walker(node, Some(varies), context)
            }
        }
        // SAFETY: both take null or an expression.
        unsafe {
            !varies(self.0, std::ptr::null_mut()) && !pg_sys::contain_volatile_functions(self.0)
        }
    }

    pub fn type_oid(self) -> Oid {
        // SAFETY: it takes null or an expression.
        unsafe { pg_sys::exprType(self.0) }
    }
}

/// The pointers in a list.
///
/// # Safety
/// `list` is null, or a list of pointers to `T`.
pub(super) unsafe fn items<T>(list: *mut List) -> Vec<*mut T> {
    // SAFETY: the caller's promise; a list has `length` cells.
    unsafe {
        let length = list.as_ref().map_or(0, |list| list.length as usize);
        (0..length)
            .map(|index| (*(*list).elements.add(index)).ptr_value.cast())
            .collect()
    }
}

/// A node as a `T`, if it has this tag.
///
/// # Safety
/// `node` is null or a node that lives for `'a`, and `T` is the type of the tag.
pub(super) unsafe fn cast<'a, T>(node: *mut pg_sys::Node, tag: NodeTag) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { pgrx::is_a(node, tag).then(|| &*node.cast()) }
}
