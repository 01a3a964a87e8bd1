//! Operations about the account and the service.

structures! {
    /// Tells the quotas on provisioned capacity.
    struct DescribeLimits {}

    /// The response to [`DescribeLimits`].
    #[serde(default)]
    struct DescribeLimitsOutput {
        account_max_read_capacity_units: i64,
        account_max_write_capacity_units: i64,
        table_max_read_capacity_units: i64,
        table_max_write_capacity_units: i64,
    }

    /// Tells where to send requests.
    struct DescribeEndpoints {}

    /// The response to [`DescribeEndpoints`].
    #[serde(default)]
    struct DescribeEndpointsOutput {
        endpoints: Vec<Endpoint>,
    }

    /// An address of the service.
    #[serde(default)]
    struct Endpoint {
        address: String,
        cache_period_in_minutes: i64,
    }
}
