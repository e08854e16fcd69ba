//! `cjson`. It is more lenient than JSON: strings are any bytes, and numbers are what C reads.
//! That, and the error messages that scripts pass on, keep it from using a JSON crate.

mod decode;
mod encode;
mod number;
mod settings;
mod tokens;

pub use settings::reset;
use settings::{Setting, Settings, configure};

use crate::sys::lua::{Item, Native, Outcome, Stack};

/// A table whose metatable has this field is an array even when it is empty.
const ARRAY_MARK: &str = "__is_cjson_array";

pub(super) static OPEN: Native = Native::new("cjson", |stack| push_instance(stack, &[]));

static FUNCTIONS: [Native; 11] = [
    Native::new("encode", encode::encode),
    Native::new("decode", decode::decode),
    Native::new("new", |stack| push_instance(stack, bytemuck::bytes_of(&Settings::DEFAULT))),
    Native::new("encode_sparse_array", |stack| {
        configure(stack, &[Setting::SparseAsObject, Setting::SparseRatio, Setting::SparseSafe])
    }),
    Native::new("encode_max_depth", |stack| configure(stack, &[Setting::EncodeDepth])),
    Native::new("decode_max_depth", |stack| configure(stack, &[Setting::DecodeDepth])),
    Native::new("encode_number_precision", |stack| configure(stack, &[Setting::Precision])),
    Native::new("encode_keep_buffer", |stack| configure(stack, &[Setting::KeepBuffer])),
    Native::new("encode_invalid_numbers", |stack| configure(stack, &[Setting::EncodeInvalid])),
    Native::new("decode_invalid_numbers", |stack| configure(stack, &[Setting::DecodeInvalid])),
    Native::new("decode_array_with_array_mt", |stack| configure(stack, &[Setting::MarkArrays])),
];

fn push_instance(stack: &mut Stack<'_>, own_settings: &[u8]) -> Outcome {
    stack.push_library(&FUNCTIONS, own_settings);
    stack.set_field("null", Item::Null);
    stack.set_field("_NAME", Item::Text(b"cjson"));
    stack.set_field("_VERSION", Item::Text(b"2.1.0"));
    Ok(())
}

fn check_one_argument(stack: &Stack<'_>) -> Outcome {
    match stack.argument_count() {
        1 => Ok(()),
        _ => Err(stack.bad_argument(1, "expected 1 argument")),
    }
}
