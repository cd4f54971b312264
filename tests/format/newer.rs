//! Files as a later release might write them.

use std::fs;

use cbor4ii::core::Value;
use weald::format::{Loaded, VERSION};

use crate::exercise::{HEADER_BYTES, seal};
use crate::{folder, kept_files, saved_again};

fn edited(file: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut body = cbor4ii::serde::from_slice(&file[HEADER_BYTES..]).unwrap();
    edit(&mut body);
    seal(VERSION, &cbor4ii::serde::to_vec(Vec::new(), &body).unwrap())
}

fn visit(value: &mut Value, edit: &impl Fn(&mut Value)) {
    match value {
        Value::Map(fields) => fields.iter_mut().for_each(|(key, value)| {
            visit(key, edit);
            visit(value, edit);
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, edit)),
        _ => {}
    }
    edit(value);
}

#[test]
fn an_unknown_field_in_every_record_changes_nothing() {
    let add_field = |value: &mut Value| match value {
        // A map of one entry is a variant.
        Value::Map(fields) if fields.len() > 1 => {
            let parts = vec![Value::Float(0.5), Value::Bytes(vec![7; 300]), Value::Null];
            fields.insert(1, (Value::Text("added_later".into()), Value::Array(parts)));
        }
        _ => {}
    };
    for path in kept_files() {
        let file = saved_again(&fs::read(&path).unwrap());
        let newer = edited(&file, |body| visit(body, &add_field));
        assert!(newer.len() > file.len() + 900);
        assert_eq!(saved_again(&newer), file, "{}", path.display());
    }
}

#[test]
fn an_optional_field_may_be_absent() {
    let file = saved_again(&fs::read(folder().join("forest_regressor.weald")).unwrap());
    let drop_nulls = |value: &mut Value| {
        if let Value::Map(fields) = value {
            fields.retain(|(_, value)| *value != Value::Null);
        }
    };
    let older = edited(&file, |body| visit(body, &drop_nulls));
    assert!(older.len() < file.len());
    assert_eq!(saved_again(&older), file);
}

#[test]
fn an_unknown_kind_or_variant_is_put_down_to_a_newer_release() {
    let file = saved_again(&fs::read(folder().join("forest_classifier.weald")).unwrap());
    for known in ["forest", "gini", "Date", "Ordinal", "given"] {
        let rename = |value: &mut Value| {
            if *value == Value::Text(known.into()) {
                *value = Value::Text("novelty".into());
            }
        };
        let newer = edited(&file, |body| visit(body, &rename));
        let error = Loaded::from_bytes(&newer).unwrap_err().to_string();
        assert!(error.contains("saved by a newer weald") && error.contains("'novelty'"), "{error}");
        assert!(!error.contains("damaged"), "{error}");
    }
}
