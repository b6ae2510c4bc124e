# A script: a tool call, and then an answer as JSON for the SDKs' parse helpers.
replies:
  - tool_use: {name: get_order_status, input: {order_id: "481516"}}
  - json: {order_id: "481516", status: shipped, needs_attention: false}
