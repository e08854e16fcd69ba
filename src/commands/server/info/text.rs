//! What can be the name or the value of a field. Most are plain words and integers, and taking
//! those through `Display` would be half of INFO's cost.

use std::fmt::{Arguments, Write};

pub trait Text {
    fn append_to(&self, report: &mut String);
}

impl Text for &str {
    fn append_to(&self, report: &mut String) {
        report.push_str(self);
    }
}

impl Text for String {
    fn append_to(&self, report: &mut String) {
        report.push_str(self);
    }
}

impl Text for Arguments<'_> {
    fn append_to(&self, report: &mut String) {
        report.write_fmt(*self).expect("a string takes any write");
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Text for $integer {
            fn append_to(&self, report: &mut String) {
                report.push_str(itoa::Buffer::new().format(*self));
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i32, i64);
