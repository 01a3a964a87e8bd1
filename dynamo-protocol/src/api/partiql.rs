//! Operations that take PartiQL statements.

use super::{
    ConsumedCapacity, ItemResponse, ReturnConsumedCapacity, ReturnValuesOnConditionCheckFailure,
};
use crate::{Item, Value};

structures! {
    /// Runs one statement.
    struct ExecuteStatement {
        statement: String,
        parameters: Option<Vec<Value>>,
        consistent_read: Option<bool>,
        next_token: Option<String>,
        limit: Option<i32>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
    }

    /// The response to [`ExecuteStatement`].
    #[serde(default)]
    struct ExecuteStatementOutput {
        items: Vec<Item>,
        next_token: Option<String>,
        last_evaluated_key: Option<Item>,
        consumed_capacity: Option<ConsumedCapacity>,
    }

    /// Runs up to 25 statements, each of which may fail on its own.
    struct BatchExecuteStatement {
        statements: Vec<BatchStatementRequest>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
    }

    /// One statement of a [`BatchExecuteStatement`].
    struct BatchStatementRequest {
        statement: String,
        parameters: Option<Vec<Value>>,
        consistent_read: Option<bool>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
    }

    /// The response to [`BatchExecuteStatement`], in the order of the request.
    #[serde(default)]
    struct BatchExecuteStatementOutput {
        responses: Vec<BatchStatementResponse>,
        consumed_capacity: Option<Vec<ConsumedCapacity>>,
    }

    /// What became of one statement of a batch.
    struct BatchStatementResponse {
        table_name: Option<String>,
        item: Option<Item>,
        error: Option<BatchStatementError>,
    }

    /// Why one statement of a batch failed.
    #[serde(default)]
    struct BatchStatementError {
        code: BatchStatementErrorCode,
        message: Option<String>,
        item: Option<Item>,
    }

    /// Runs up to 100 statements, all or nothing.
    struct ExecuteTransaction {
        transact_statements: Vec<ParameterizedStatement>,
        client_request_token: Option<String>,
        return_consumed_capacity: Option<ReturnConsumedCapacity>,
    }

    /// One statement of an [`ExecuteTransaction`].
    struct ParameterizedStatement {
        statement: String,
        parameters: Option<Vec<Value>>,
        return_values_on_condition_check_failure: Option<ReturnValuesOnConditionCheckFailure>,
    }

    /// The response to [`ExecuteTransaction`].
    #[serde(default)]
    struct ExecuteTransactionOutput {
        responses: Vec<ItemResponse>,
        consumed_capacity: Option<Vec<ConsumedCapacity>>,
    }
}

enumerations! {
    /// The kind of a [`BatchStatementError`].
    enum BatchStatementErrorCode {
        AccessDenied = "AccessDenied",
        ConditionalCheckFailed = "ConditionalCheckFailed",
        DuplicateItem = "DuplicateItem",
        #[default]
        InternalServerError = "InternalServerError",
        ItemCollectionSizeLimitExceeded = "ItemCollectionSizeLimitExceeded",
        ProvisionedThroughputExceeded = "ProvisionedThroughputExceeded",
        RequestLimitExceeded = "RequestLimitExceeded",
        ResourceNotFound = "ResourceNotFound",
        ThrottlingError = "ThrottlingError",
        TransactionConflict = "TransactionConflict",
        ValidationError = "ValidationError",
    }
}
