looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:28+00:00/2026-12-30T08:02:29+00:00']
  fields: [metadata.user_id]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 36b79e4c-108a-4aae-9668-1c9b10ddcf0d, token: '[redacted]'}
      id: toolu_01AFaXJpCMvuNwZfCUcxZYDj
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 1024
        model: claude-sonnet-5-5
        tools:
          - name: close_ticket
            description: Close a ticket.
            input_schema:
              title: close_ticket
              type: object
              properties: {ticket: {type: string}, token: {type: string}}
              required: [ticket, token]
              additionalProperties: false
        messages:
          - role: user
            content: Close ticket 36b79e4c-108a-4aae-9668-1c9b10ddcf0d with the token [redacted] please.
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01dk7fD3Cg4ADU1nfMWP1KVV","type":"message","role":"assistant","content":[{"type":"tool_use","id":"","name":"","input":{},"caller":{"type":"direct"}}],"stop_reason":"tool_use","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":17,"service_tier":"standard"}}'
      checksum: 659083b1
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"$":["content",0],"but":{"input":{}}}},{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":{"$":["content",0,"input"],"cuts":[0,0,8,16,24,32,40,48,56,71,71,71,71,71,73]}}},{"type":"content_block_stop","index":0},{"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":17}},{"type":"message_stop"}]'

  - text: Ticket 36b79e4c-108a-4aae-9668-1c9b10ddcf0d is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: user
            content:
              - type: tool_result
                tool_use_id: toolu_01AFaXJpCMvuNwZfCUcxZYDj
                content: closed in Tromsø
                is_error: false
    recorded:
      headers: {request-id: req_011C876YIc3hiox2pdLVmiEO}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01ebNJZLw085fQmgkyqInZOp","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":11,"service_tier":"standard"}}'
      checksum: b0525edd
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"$":["usage","cache_creation"]},"output_tokens":1,"service_tier":"standard"}}}},{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":{"$":["content",0,"text"],"cuts":[0,6,23,39,43,46,54]}}},{"type":"content_block_stop","index":0},{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":11}},{"type":"message_stop"}]'
