//! The members of a request that carries items, as the SDK's types.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{self as sdk, AttributeValue};
use dynamo_protocol::{Item, Names, Value, api};

/// A member that has a counterpart in the SDK.
pub(super) trait ToSdk {
    type Sdk;

    fn to_sdk(&self) -> Result<Self::Sdk, BuildError>;
}

/// Passes each named member of `$from` to its setter on one of the SDK's builders.
macro_rules! fill {
    ($builder:expr, $from:expr, $($setter:ident($member:ident))*) => {
        $builder$(.$setter($crate::client::backend::aws::convert::ToSdk::to_sdk(&$from.$member)?.into()))*
    };
}
pub(super) use fill;

macro_rules! to_sdk {
    ($($source:ty => $target:ty, |$value:ident| $convert:expr;)*) => {$(
        impl ToSdk for $source {
            type Sdk = $target;

            fn to_sdk(&self) -> Result<$target, BuildError> {
                let $value = self;
                Ok($convert)
            }
        }
    )*};
}

macro_rules! enumerations {
    ($($name:ident)*) => {
        to_sdk! { $(api::$name => sdk::$name, |name| name.as_str().into();)* }
    };
}

macro_rules! structures {
    ($($name:ident { $($members:tt)* })*) => {
        to_sdk! {$(
            api::$name => sdk::$name, |source| fill!(sdk::$name::builder(), source, $($members)*).build()?;
        )*}
    };
}

to_sdk! {
    bool => bool, |flag| *flag;
    i32 => i32, |number| *number;
    String => String, |text| text.clone();
    Value => AttributeValue, |value| value.as_ref().into();
    Item => HashMap<String, AttributeValue>, |item| item.into();
    Names => HashMap<String, String>, |names| {
        names.iter().map(|(placeholder, name)| (placeholder.into(), name.into())).collect()
    };
    api::WriteRequest => sdk::WriteRequest, |write| {
        let builder = sdk::WriteRequest::builder();
        fill!(builder, write, set_put_request(put_request) set_delete_request(delete_request)).build()
    };
    api::TransactGetItem => sdk::TransactGetItem, |read| {
        fill!(sdk::TransactGetItem::builder(), read, set_get(get)).build()
    };
    api::TransactWriteItem => sdk::TransactWriteItem, |write| {
        fill!(
            sdk::TransactWriteItem::builder(), write,
            set_condition_check(condition_check) set_put(put) set_delete(delete) set_update(update)
        )
        .build()
    };
}

enumerations! {
    ReturnConsumedCapacity ReturnItemCollectionMetrics ReturnValue
    ReturnValuesOnConditionCheckFailure Select
}

structures! {
    KeysAndAttributes {
        set_keys(keys)
        set_consistent_read(consistent_read)
        set_projection_expression(projection_expression)
        set_expression_attribute_names(expression_attribute_names)
    }
    PutRequest { set_item(item) }
    DeleteRequest { set_key(key) }
    Get {
        set_table_name(table_name)
        set_key(key)
        set_projection_expression(projection_expression)
        set_expression_attribute_names(expression_attribute_names)
    }
}

/// Hands writes on to the macro `$then`, with the members that every conditional write has.
macro_rules! conditional {
    ($then:ident: $($($name:ident)+ { $($members:tt)* })*) => {
        $then! {$(
            $($name)+ {
                $($members)*
                set_table_name(table_name)
                set_condition_expression(condition_expression)
                set_expression_attribute_names(expression_attribute_names)
                set_expression_attribute_values(expression_attribute_values)
                set_return_values_on_condition_check_failure(return_values_on_condition_check_failure)
            }
        )*}
    };
}
pub(super) use conditional;

conditional! {
    structures:
    ConditionCheck { set_key(key) }
    Put { set_item(item) }
    Delete { set_key(key) }
    Update { set_key(key) set_update_expression(update_expression) }
}

impl<T: ToSdk> ToSdk for Option<T> {
    type Sdk = Option<T::Sdk>;

    fn to_sdk(&self) -> Result<Self::Sdk, BuildError> {
        self.as_ref().map(T::to_sdk).transpose()
    }
}

impl<T: ToSdk> ToSdk for Vec<T> {
    type Sdk = Vec<T::Sdk>;

    fn to_sdk(&self) -> Result<Self::Sdk, BuildError> {
        self.iter().map(T::to_sdk).collect()
    }
}

impl<T: ToSdk> ToSdk for BTreeMap<String, T> {
    type Sdk = HashMap<String, T::Sdk>;

    fn to_sdk(&self) -> Result<Self::Sdk, BuildError> {
        self.iter().map(|(table, member)| Ok((table.clone(), member.to_sdk()?))).collect()
    }
}
