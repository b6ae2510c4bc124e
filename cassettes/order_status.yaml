# Scripted. Asked where order 481516 is, the model looks it up and then answers.
replies:
  - tool_use: {name: get_order_status, input: {order_id: "481516"}}
  - text: Your order 481516 has shipped.
