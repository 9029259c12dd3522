"""Lists and calls tools with the official Python client, and prints what it saw as JSON."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, token: str, mode: str) -> None:
    # Without trust_env, no proxy setting can take a request off loopback.
    async with httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False) as http:
        async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
            results = {
                "listed": await client.list_tools(),
                "total": await client.call_tool("total", {"a": 2, "b": 3}),
                "invalid": await client.call_tool("total", {"a": "two", "b": 3}),
                "mixed": await client.call_tool("test_multiple_content_types"),
            }
            seen = {name: it.model_dump(mode="json", by_alias=True, exclude_none=True) for name, it in results.items()}
            print(json.dumps({"revision": client.protocol_version, **seen}))


asyncio.run(main(*sys.argv[1:]))
