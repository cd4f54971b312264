//! Run-time choice of instruction set.

/// Runs `$work` with `$simd` bound to the token of `$level`, and compiled for it.
///
/// On x86-64 that is AVX2 or else the baseline. Each further copy would lengthen the build.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $work:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = match (level.as_avx2(), level.as_sse2()) {
            (Some($simd), _) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work),
            // A build that assumes AVX2 has no use for a second copy.
            #[cfg(any(test, not(target_feature = "avx2")))]
            (_, Some($simd)) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work),
            _ => unreachable!("every x86-64 processor has SSE2"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
}

/// Like [`dispatch!`], with one more copy for AVX-512. It is for the few loops that gain from it.
macro_rules! dispatch_wide {
    ($level:expr, $simd:ident => $work:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = match level.as_avx512() {
            Some($simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work),
            None => $crate::simd::dispatch!(level, $simd => $work),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $crate::simd::dispatch!(level, $simd => $work);
        result
    }};
}

pub(crate) use {dispatch, dispatch_wide};

/// The instruction sets whose results tests compare with those of the best.
#[cfg(test)]
pub(crate) fn narrower_levels() -> impl Iterator<Item = fearless_simd::Level> {
    use fearless_simd::Level;

    let levels = [Level::baseline()].into_iter();
    #[cfg(target_arch = "x86_64")]
    let levels = levels.chain(Level::new().as_avx2().map(Level::Avx2));
    levels
}
