//! Resolves the `TableName` of a request, or returns DynamoDB's error for it.

use std::sync::Arc;

use dynamo_protocol::{Error, ErrorKind};

use super::Constraints;
use crate::storage::arn::Arn;
use crate::storage::{Root, Table};

/// Rejects a `TableName` that is neither a table's name nor its ARN.
pub(crate) fn check_table_name(name_or_arn: &str) -> Result<(), Error> {
    let arn = Arn::parse(name_or_arn).filter(|arn| arn.child.is_none());
    let name = arn.map_or(name_or_arn, |arn| arn.table);
    Constraints::default().check_name("tableName", &name.to_owned()).finish()
}

impl Root {
    /// Finds the table of a data-plane operation. DynamoDB's error does not name it.
    pub fn get_table(&self, name_or_arn: &str) -> Result<&Arc<Table>, Error> {
        self.find_table(name_or_arn).ok_or_else(|| table_not_found(name_or_arn, ""))
    }

    /// Finds the table of a control-plane operation. DynamoDB's error names it.
    pub fn get_table_for_admin(&self, name_or_arn: &str) -> Result<&Arc<Table>, Error> {
        let missing = || table_not_found(name_or_arn, &format!(": Table: {name_or_arn} not found"));
        self.find_table(name_or_arn).ok_or_else(missing)
    }
}

/// The name of an existing table is valid, so a name is validated only when it is not found.
fn table_not_found(name_or_arn: &str, detail: &str) -> Error {
    check_table_name(name_or_arn).err().unwrap_or_else(|| not_found(detail))
}

pub(crate) fn not_found(detail: &str) -> Error {
    Error::new(ErrorKind::ResourceNotFound, format!("Requested resource not found{detail}"))
}
