//! The value of a setting, as a message shows it.

use cbor4ii::core::Value;
use serde::Serialize;

/// Spells a value so that it reads alike to users of Rust and of Python. A variant is its content,
/// or else its name in a file: `Some(Fraction(0.5))` is `0.5`, and `LogRank` is `'log_rank'`.
pub(crate) fn literal(value: &impl Serialize) -> String {
    let bytes = cbor4ii::serde::to_vec(Vec::new(), value).expect("a vector takes any bytes");
    spell(&cbor4ii::serde::from_slice(&bytes).expect("it was just written"))
}

fn spell(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Bool(flag) => format!("`{flag}`"),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Text(text) => format!("'{text}'"),
        Value::Array(items) => format!("[{}]", join(items.iter().map(spell).collect())),
        Value::Map(variant) => join(variant.iter().map(|(_, content)| spell(content)).collect()),
        _ => "None".into(),
    }
}
