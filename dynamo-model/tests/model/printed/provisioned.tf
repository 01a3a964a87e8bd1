terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.46"
    }
  }
}

resource "aws_dynamodb_table" "table_2024_match_results" {
  name           = "games"
  billing_mode   = "PROVISIONED"
  hash_key       = "league"
  range_key      = "id"
  read_capacity  = 10
  write_capacity = 5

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
    read_capacity      = 10
    write_capacity     = 5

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
