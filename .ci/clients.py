"""Loads the developer guide's sample tables with the AWS CLI and with boto3, and queries them.

usage: clients.py ENDPOINT SAMPLES
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3
from botocore import xform_name

JsonObject = dict[str, Any]
Client = Callable[[str, JsonObject], JsonObject]

KEY_TYPES: dict[str, dict[str, str]] = {
    "ProductCatalog": {"Id": "N"},
    "Forum": {"Name": "S"},
    "Thread": {"ForumName": "S", "Subject": "S"},
    "Reply": {"Id": "S", "ReplyDateTime": "S"},
}
THREAD_ID_PREFIX = "Amazon DynamoDB#DynamoDB Thread "


def create_cli_client(endpoint: str) -> Client:
    def send_request(operation: str, request: JsonObject) -> JsonObject:
        command = [sys.executable, "-m", "awscli", "dynamodb", xform_name(operation, "-")]
        flags = ["--endpoint-url", endpoint, "--cli-input-json", json.dumps(request)]
        response: JsonObject = json.loads(subprocess.check_output(command + flags))
        return response

    return send_request


def create_boto3_client(endpoint: str) -> Client:
    client = boto3.client("dynamodb", endpoint_url=endpoint)
    return lambda operation, request: getattr(client, xform_name(operation))(**request)


def assert_equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, found {actual!r}")


def build_key_schema(*names: str) -> list[JsonObject]:
    pairs = zip(names, ["HASH", "RANGE"], strict=False)
    return [{"AttributeName": name, "KeyType": key_type} for name, key_type in pairs]


def build_table_definition(table: str) -> JsonObject:
    types = dict(KEY_TYPES[table])
    request: JsonObject = {"TableName": table, "BillingMode": "PAY_PER_REQUEST"}
    request["KeySchema"] = build_key_schema(*types)
    if table == "Reply":
        types["PostedBy"] = "S"
        index = {"IndexName": "PostedBy-Index", "KeySchema": build_key_schema("Id", "PostedBy")}
        request["LocalSecondaryIndexes"] = [index | {"Projection": {"ProjectionType": "KEYS_ONLY"}}]
    request["AttributeDefinitions"] = [
        {"AttributeName": name, "AttributeType": code} for name, code in types.items()
    ]
    return request


def load_samples(client: Client, samples: Path) -> None:
    for table in KEY_TYPES:
        writes = json.loads((samples / f"{table}.json").read_text(encoding="utf-8"))
        client("CreateTable", build_table_definition(table))
        assert_equal(client("BatchWriteItem", {"RequestItems": writes})["UnprocessedItems"], {})
        written = [write["PutRequest"]["Item"] for write in writes[table]]
        stored = client("Scan", {"TableName": table})["Items"]
        assert_equal(
            (len(stored), [item for item in written if item not in stored]), (len(written), [])
        )


def check_queries(client: Client) -> None:
    def read_column(operation: str, name: str, **request: object) -> list[str]:
        items = client(operation, request)["Items"]
        return [value for item in items for value in item[name].values()]

    latest_first = read_column(
        "Query",
        "ReplyDateTime",
        TableName="Reply",
        KeyConditionExpression="Id = :id AND ReplyDateTime > :since",
        ExpressionAttributeValues={
            ":id": {"S": THREAD_ID_PREFIX + "2"},
            ":since": {"S": "2015-09"},
        },
        ScanIndexForward=False,
    )
    assert_equal(latest_first, ["2015-10-05T19:58:22.947Z", "2015-09-29T19:58:22.947Z"])
    by_author = read_column(
        "Query",
        "ReplyDateTime",
        TableName="Reply",
        IndexName="PostedBy-Index",
        KeyConditionExpression="Id = :id AND PostedBy = :by",
        ExpressionAttributeValues={":id": {"S": THREAD_ID_PREFIX + "1"}, ":by": {"S": "User B"}},
    )
    assert_equal(by_author, ["2015-09-22T19:58:22.947Z"])
    cheap_bicycles = read_column(
        "Scan",
        "Id",
        TableName="ProductCatalog",
        FilterExpression="attribute_exists(BicycleType) AND Price <= :maximum",
        ExpressionAttributeValues={":maximum": {"N": "200"}},
    )
    assert_equal(sorted(cheap_bicycles), ["201", "202"])
    tagged = read_column(
        "ExecuteStatement",
        "Subject",
        Statement="SELECT Subject FROM Thread WHERE ForumName = ? AND contains(Tags, 'index')",
        Parameters=[{"S": "Amazon DynamoDB"}],
    )
    assert_equal(tagged, ["DynamoDB Thread 1"])


def main(endpoint: str, samples: str) -> None:
    clients = {"AWS CLI": create_cli_client(endpoint), "boto3": create_boto3_client(endpoint)}
    for name, client in clients.items():
        load_samples(client, Path(samples))
        check_queries(client)
        for table in KEY_TYPES:
            client("DeleteTable", {"TableName": table})
        print(f"{name}: loaded and queried {len(KEY_TYPES)} tables")


if __name__ == "__main__":
    main(*sys.argv[1:])
