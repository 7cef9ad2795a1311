//! Drops the spare room of what a review keeps, which adds up with many topics or dead groups.
//!
//! Both make a copy, since the allocator ignores `shrink_to_fit` unless it frees half.

pub fn drop_from_list<T>(list: &mut Vec<T>) {
    let mut exact = Vec::with_capacity(list.len());
    exact.append(list);
    *list = exact;
}

pub fn drop_from_text(text: String) -> String {
    text.as_str().to_owned()
}
