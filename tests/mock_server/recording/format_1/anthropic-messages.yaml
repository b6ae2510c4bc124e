# Recorded from a scripted looptape server, and not from a model.
looptape: 1
replies:
  - thinking: Two orders.
    text: Looking.
    tool_use:
      - name: get_order_status
        input: {order_id: '481516'}
        id: toolu_017PwFxyesRHeXwQw89y7qwe
      - name: get_order_status
        input: {order_id: '2342'}
        id: toolu_01CS8LjrddpzUTPHWQAfQ5Nb
    usage: {input_tokens: 48, output_tokens: 28}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 2048
        model: claude-test
        tools:
          - name: get_order_status
            input_schema: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
        messages: [{role: user, content: 'Where is order 481516?'}]
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.01]
      body: '{"model":"claude-test","id":"msg_015npnvdmDegIsbk3VZeZ5PG","type":"message","role":"assistant","content":[{"type":"thinking","thinking":"","signature":"ErAVyO0TeIFnR9Y7mctLRiETbWA6odCqBS7un4bNCb3s6wJPAeeLKpBmMwzRT9GBPvueBvXUOe17dstTnGbeqId7jif37x2FARZJw6lxuZS6aj8eNxiHIgciurK7k6y4CmyEcxEMGzEIDYLUxvuoRWYTmr16sAS0aOixNhx0xPSHbheyfBTFvTDg"},{"type":"text","text":""},{"type":"tool_use","id":"","name":"","input":{},"caller":{"type":"direct"}},{"type":"tool_use","id":"","name":"","input":{},"caller":{"type":"direct"}}],"stop_reason":"tool_use","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":48,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":28,"service_tier":"standard"}}'
      checksum: c36be8fe
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":48,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}},{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":{"$":["content",0,"thinking"],"cuts":[0,3,11]}}},{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":{"$":["content",0,"signature"]}}},{"type":"content_block_stop","index":0},{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":{"$":["content",1,"text"]}}},{"type":"content_block_stop","index":1},{"type":"content_block_start","index":2,"content_block":{"$":["content",2],"but":{"input":{}}}},{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":{"$":["content",2,"input"],"cuts":[0,0,7,14,21,22]}}},{"type":"content_block_stop","index":2},{"type":"content_block_start","index":3,"content_block":{"$":["content",3],"but":{"input":{}}}},{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":{"$":["content",3,"input"],"cuts":[0,0,6,12,18,20]}}},{"type":"content_block_stop","index":3},{"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":48,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":28}},{"type":"message_stop"}]'

  - text: |
      Dear customer,  
      	your order has shipped. 🎉
    usage: {input_tokens: 248, output_tokens: 14}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: user
            content:
              - {type: tool_result, tool_use_id: toolu_017PwFxyesRHeXwQw89y7qwe, content: shipped}
              - {type: tool_result, tool_use_id: toolu_01CS8LjrddpzUTPHWQAfQ5Nb, content: shipped}
    recorded:
      headers: {request-id: req_011C876YIc3hiox2pdLVmiEO}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-test","id":"msg_01ALPx6HExbbpgArYzMRjwle","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":248,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":14,"service_tier":"standard"}}'
      checksum: 86af9187
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":248,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":{"$":["content",0,"text"],"cuts":[0,4,14,22,28,32,41,43,44]}}},{"type":"content_block_stop","index":0},{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":248,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":14}},{"type":"message_stop"}]'
