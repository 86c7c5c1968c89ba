//! Short text as a few words, which are compared without a loop or a call.

/// Up to 16 bytes, as their first and last few and their length.
pub type Short = (u64, u64, u8);

/// `None` for longer text.
#[inline(always)]
pub fn short(text: &[u8]) -> Option<Short> {
    #[inline(always)]
    fn ends<const N: usize>(text: &[u8]) -> Option<[[u8; N]; 2]> {
        Some([*text.first_chunk()?, *text.last_chunk()?])
    }
    let [first, last] = match text.len() {
        17.. => return None,
        8.. => ends(text)?.map(u64::from_ne_bytes),
        4.. => ends(text)?.map(|end| u32::from_ne_bytes(end).into()),
        2.. => ends(text)?.map(|end| u16::from_ne_bytes(end).into()),
        _ => [text.first().copied().unwrap_or(0).into(); 2],
    };
    Some((first, last, text.len() as u8))
}
