# A script: the first attempt is rate limited. The SDKs retry it at once.
replies:
  - error: {status: 429, retry_after: 20}
  - tool_use: {name: get_order_status, input: {order_id: "481516"}}
  - text: Your order 481516 has shipped.
