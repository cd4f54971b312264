//! Loads any bytes as a model, and uses whatever loads. `make fuzz` runs it.

#![no_main]

#[path = "../tests/format/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(
    // On the fuzzer's own thread, coverage follows from the input alone.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |file: &[u8]| {
        exercise::load_and_use(file);
    }
);
