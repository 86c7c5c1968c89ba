//! Looking into the parser's and planner's trees.

use pgrx::pg_sys::{self, List, Node, NodeTag, TupleDesc};

/// The pointers in a list.
///
/// # Safety
/// `list` is null, or a list of pointers to `T`.
pub unsafe fn items<T>(list: *mut List) -> Vec<*mut T> {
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
pub unsafe fn cast<'a, T>(node: *mut Node, tag: NodeTag) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { pgrx::is_a(node, tag).then(|| &*node.cast()) }
}

/// A palloc'd descriptor of another one's first columns, without their defaults.
///
/// # Safety
/// `shape` is valid, and has so many columns.
pub unsafe fn first_columns(shape: TupleDesc, width: usize) -> TupleDesc {
    // SAFETY: the caller's promise.
    unsafe {
        let first = pg_sys::CreateTemplateTupleDesc(width as i32);
        (1..=width as i16).for_each(|at| pg_sys::TupleDescCopyEntry(first, at, shape, at));
        first
    }
}
