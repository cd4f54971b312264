//! Working memory that is reused from node to node.

use std::ops::{Deref, DerefMut};

/// A buffer that changes length without touching its contents.
#[derive(Default)]
pub(crate) struct Scratch<T> {
    cells: Vec<T>,
    length: usize,
}

impl<T: Copy + Default> Scratch<T> {
    /// Sets the length. The cells hold whatever was left in them.
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &mut [T] {
        if length > self.cells.len() {
            self.grow(length);
        }
        self.length = length;
        &mut self.cells[..length]
    }

    #[cold]
    fn grow(&mut self, length: usize) {
        self.cells.reserve_exact(length + length / 16 - self.cells.len());
        self.cells.resize(self.cells.capacity(), T::default());
    }
}

impl<T> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.cells[..self.length]
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.cells[..self.length]
    }
}
