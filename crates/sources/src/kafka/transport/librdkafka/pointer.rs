//! Every pointer has an [`Owned`] that frees it, and whatever is read through one borrows from it.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

/// A pointer from librdkafka, with the function that frees it.
pub struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

// SAFETY: librdkafka ties none of its objects to the thread that made them.
unsafe impl<T> Send for Owned<T> {}

impl<T> Owned<T> {
    /// Safety: nothing else frees `pointer`, and `destroy` is the function that does.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Owned<T>> {
        NonNull::new(pointer).map(|pointer| Owned { pointer, destroy })
    }

    pub fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.destroy)(self.get()) }
    }
}

/// Safety: `pointer` is null, or a C string that lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    if pointer.is_null() {
        return Cow::Borrowed("");
    }
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map_or_else(|_| text.to_string_lossy(), Cow::Borrowed)
}

/// Safety: `first` is null, or the first of `count` items that last for `'a`.
pub unsafe fn items<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        Ok(count) if !first.is_null() => unsafe { std::slice::from_raw_parts(first, count) },
        _ => &[],
    }
}

/// Names come from librdkafka as C strings, so they hold no NUL.
pub fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// Never 0, which to librdkafka can mean "no limit", nor above its limit of an hour.
pub fn milliseconds(duration: Duration) -> c_int {
    duration.as_millis().clamp(1, 3_600_000) as c_int
}
