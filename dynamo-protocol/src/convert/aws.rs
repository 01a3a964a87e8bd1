//! The AWS SDK's attribute values.

super::impl_conversions!(aws_sdk_dynamodb::types::AttributeValue, _);
