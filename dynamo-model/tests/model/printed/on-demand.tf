terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.46"
    }
  }
}

resource "aws_dynamodb_table" "table_2024_match_results" {
  name         = "games"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "league"
  range_key    = "id"

  attribute {
    name = "id"
    type = "B"
  }

  attribute {
    name = "league"
    type = "S"
  }

  attribute {
    name = "round"
    type = "N"
  }

  attribute {
    name = "score"
    type = "N"
  }

  attribute {
    name = "season"
    type = "N"
  }

  global_secondary_index {
    name               = "by_round"
    projection_type    = "INCLUDE"
    non_key_attributes = ["expires"]

    key_schema {
      attribute_name = "league"
      key_type       = "HASH"
    }

    key_schema {
      attribute_name = "season"
      key_type       = "HASH"
    }

    key_schema {
      attribute_name = "round"
      key_type       = "RANGE"
    }

    key_schema {
      attribute_name = "id"
      key_type       = "RANGE"
    }
  }

  local_secondary_index {
    name               = "by_score"
    projection_type    = "INCLUDE"
    non_key_attributes = ["expires", "venue"]
    range_key          = "score"
  }

  ttl {
    attribute_name = "expires"
    enabled        = true
  }

  lifecycle {
    prevent_destroy = true
    ignore_changes = [
      tags["dynamo-model:backfill:0"],
      tags["dynamo-model:backfill:1"],
      tags["dynamo-model:backfill:2"],
      tags["dynamo-model:backfill:3"],
      tags["dynamo-model:backfill:4"],
      tags["dynamo-model:backfill:5"],
      tags["dynamo-model:backfill:6"],
      tags["dynamo-model:backfill:7"],
    ]
  }
}

resource "aws_dynamodb_table" "shop" {
  name         = "prod-Shop"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "a\"\u0024{b}\u0025{c}\\"
  range_key    = "d|`e`\u000a<f>"

  attribute {
    name = "a\"\u0024{b}\u0025{c}\\"
    type = "S"
  }

  attribute {
    name = "d|`e`\u000a<f>"
    type = "S"
  }

  lifecycle {
    prevent_destroy = true
  }
}

resource "aws_dynamodb_table" "shop2" {
  name             = "prod-shop"
  billing_mode     = "PAY_PER_REQUEST"
  hash_key         = "PK"
  range_key        = "SK"
  stream_enabled   = true
  stream_view_type = "NEW_AND_OLD_IMAGES"

  attribute {
    name = "G1PK"
    type = "S"
  }

  attribute {
    name = "G1SK"
    type = "S"
  }

  attribute {
    name = "PK"
    type = "S"
  }

  attribute {
    name = "SK"
    type = "S"
  }

  global_secondary_index {
    name            = "GSI1"
    projection_type = "ALL"

    key_schema {
      attribute_name = "G1PK"
      key_type       = "HASH"
    }

    key_schema {
      attribute_name = "G1SK"
      key_type       = "RANGE"
    }
  }

  ttl {
    attribute_name = "Expires"
    enabled        = true
  }

  lifecycle {
    prevent_destroy = true
    ignore_changes = [
      tags["dynamo-model:backfill:0"],
      tags["dynamo-model:backfill:1"],
      tags["dynamo-model:backfill:2"],
      tags["dynamo-model:backfill:3"],
      tags["dynamo-model:backfill:4"],
      tags["dynamo-model:backfill:5"],
      tags["dynamo-model:backfill:6"],
      tags["dynamo-model:backfill:7"],
    ]
  }
}

resource "aws_dynamodb_table" "shop_unique" {
  name         = "prod-shop.unique"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "value"
  range_key    = "field"

  attribute {
    name = "field"
    type = "S"
  }

  attribute {
    name = "value"
    type = "S"
  }

  ttl {
    attribute_name = "expires"
    enabled        = true
  }

  lifecycle {
    prevent_destroy = true
  }
}
