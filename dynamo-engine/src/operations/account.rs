//! Operations that describe the account and the service.

use dynamo_protocol::api::{
    DescribeEndpoints, DescribeEndpointsOutput, DescribeLimits, DescribeLimitsOutput, Endpoint,
};
use dynamo_protocol::{Error, limits};

use crate::exec::Context;

pub(super) fn describe_limits(
    _: &Context<'_>,
    _: &DescribeLimits,
) -> Result<DescribeLimitsOutput, Error> {
    Ok(DescribeLimitsOutput {
        account_max_read_capacity_units: limits::ACCOUNT_UNITS,
        account_max_write_capacity_units: limits::ACCOUNT_UNITS,
        table_max_read_capacity_units: limits::TABLE_UNITS,
        table_max_write_capacity_units: limits::TABLE_UNITS,
    })
}

pub(super) fn describe_endpoints(
    _: &Context<'_>,
    _: &DescribeEndpoints,
) -> Result<DescribeEndpointsOutput, Error> {
    let endpoint = Endpoint { address: "localhost".to_owned(), cache_period_in_minutes: 1440 };
    Ok(DescribeEndpointsOutput { endpoints: vec![endpoint] })
}

pub(super) fn set_endpoint_host(output: &mut DescribeEndpointsOutput, host: &str) {
    output.endpoints.iter_mut().for_each(|endpoint| endpoint.address = host.to_owned());
}
