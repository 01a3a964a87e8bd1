"""Checks that a server answers ListTables with no tables.

usage: check_empty_server.py HOST:PORT
"""

import http.client
import json
import sys

connection = http.client.HTTPConnection(sys.argv[1], timeout=30)
connection.request("POST", "/", "{}", {"X-Amz-Target": "DynamoDB_20120810.ListTables"})
response = json.load(connection.getresponse())
if response != {"TableNames": []}:
    sys.exit(f"expected no tables, found {response!r}")
