//! Text between the database's encoding and UTF-8, and bytes in and out of varlenas.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};

use pgrx::pg_sys::{self, Datum};
use windrow_core::base::memory;
use windrow_core::{Error, ErrorKind, Result};

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;
const LARGEST_VARLENA: usize = (1 << 30) - 1 - pg_sys::VARHDRSZ;

/// Text in the database's encoding as UTF-8.
#[inline]
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8, and means the same in every server encoding.
        return Ok(Cow::Borrowed(unsafe { str::from_utf8_unchecked(bytes) }));
    }
    let text = match convert(bytes, pg_sys::pg_server_to_any) {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    };
    text.ok_or_else(|| Error::new(ErrorKind::InvalidText, "text that is not valid UTF-8"))
}

/// Text in the database's encoding.
pub fn encode(text: &str) -> Result<Cow<'_, [u8]>> {
    if text.contains('\0') {
        let message = "PostgreSQL text cannot hold a zero byte";
        return Err(Error::new(ErrorKind::InvalidText, message));
    }
    Ok(match text.is_ascii() {
        true => Cow::Borrowed(text.as_bytes()),
        false => convert(text.as_bytes(), pg_sys::pg_any_to_server),
    })
}

fn convert(bytes: &[u8], how: unsafe fn(*const c_char, i32, i32) -> *mut c_char) -> Cow<'_, [u8]> {
    let length = i32::try_from(bytes.len()).expect("text is shorter than 2 GiB");
    // SAFETY: both conversions return their input, or else a palloc'd C string.
    unsafe {
        let converted = how(bytes.as_ptr().cast(), length, UTF8);
        if converted.cast_const() == bytes.as_ptr().cast() {
            return Cow::Borrowed(bytes);
        }
        let owned = CStr::from_ptr(converted).to_bytes().to_vec();
        pg_sys::pfree(converted.cast());
        Cow::Owned(owned)
    }
}

pub fn to_owned_c_string(text: &str) -> Result<CString> {
    Ok(CString::new(encode(text)?).expect("a zero byte has been refused"))
}

/// A palloc'd C string in the database's encoding.
pub(super) fn to_c_string(text: &str) -> Result<*mut c_char> {
    let bytes = encode(text)?;
    // SAFETY: `pnstrdup` reads no more than the length that it is given.
    Ok(unsafe { pg_sys::pnstrdup(bytes.as_ptr().cast(), bytes.len()) })
}

/// Copies a C string in the database's encoding.
///
/// # Safety
/// `text` points to a C string.
pub(super) unsafe fn from_c_string(text: *const c_char) -> Result<String> {
    // SAFETY: the caller's promise.
    decode(unsafe { CStr::from_ptr(text) }.to_bytes()).map(Cow::into_owned)
}

/// Copies a palloc'd C string in the database's encoding, and frees it.
///
/// # Safety
/// `text` points to a palloc'd C string that nothing else uses.
pub(super) unsafe fn take_c_string(text: *mut c_char) -> Result<String> {
    // SAFETY: the caller's promise.
    unsafe {
        let owned = from_c_string(text);
        pg_sys::pfree(text.cast());
        owned
    }
}

/// The contents of a varlena, unless they are compressed or stored elsewhere.
///
/// # Safety
/// `datum` is a varlena that lasts for `'a`.
#[inline]
pub(super) unsafe fn in_place<'a>(datum: Datum) -> Option<&'a [u8]> {
    let stored = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the caller's promise; the accessors take both short and long headers.
    unsafe {
        let is_plain = !pgrx::varatt_is_1b_e(stored) && !pgrx::varatt_is_4b_c(stored);
        is_plain.then(|| pgrx::varlena_to_byte_slice(stored))
    }
}

/// Lends the contents of a varlena, detoasted if need be.
///
/// # Safety
/// `datum` is a varlena.
#[inline]
pub(super) unsafe fn with_contents<R>(datum: Datum, read: impl FnOnce(&[u8]) -> R) -> R {
    let stored = datum.cast_mut_ptr::<pg_sys::varlena>();
    let read = |contents: &[u8]| {
        memory::admit(contents.len());
        read(contents)
    };
    // SAFETY: the caller's promise; the accessors take both short and long headers.
    unsafe {
        if let Some(contents) = in_place(datum) {
            return read(contents);
        }
        let copy = pg_sys::pg_detoast_datum_packed(stored);
        let result = read(pgrx::varlena_to_byte_slice(copy));
        if copy != stored {
            pg_sys::pfree(copy.cast());
        }
        result
    }
}

/// A palloc'd varlena with these contents.
pub(super) fn varlena(contents: &[u8]) -> Result<Datum> {
    if contents.len() > LARGEST_VARLENA {
        let message = "a value is larger than PostgreSQL's limit of 1 GiB";
        return Err(Error::new(ErrorKind::Limit, message));
    }
    // SAFETY: it copies so many bytes, whatever they are, behind a header.
    let varlena = unsafe {
        pg_sys::cstring_to_text_with_len(contents.as_ptr().cast(), contents.len() as i32)
    };
    Ok(varlena.into())
}
