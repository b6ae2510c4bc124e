looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:26+00:00/2026-12-30T08:02:29+00:00']
  fields: [metadata.user_id]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: ef5eb284-812c-4be2-9c9a-cb0c185f4059, token: '[redacted]'}
      id: toolu_01LqIDyAkVkx91y5UiHUKmSp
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
            content: Close ticket ef5eb284-812c-4be2-9c9a-cb0c185f4059 with the token [redacted] please.
    recorded:
      headers: {request-id: req_011CMX4RuD4ZvGw4u4GYu7ox}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01otEK4rVJOKAZQ8cegHGRax","type":"message","role":"assistant","content":[{"type":"tool_use","id":"","name":"","input":{},"caller":{"type":"direct"}}],"stop_reason":"tool_use","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":41,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":17,"service_tier":"standard"}}'

  - text: Ticket ef5eb284-812c-4be2-9c9a-cb0c185f4059 is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: user
            content:
              - type: tool_result
                tool_use_id: toolu_01LqIDyAkVkx91y5UiHUKmSp
                content: closed in Tromsø
                is_error: false
    recorded:
      headers: {request-id: req_011C876YIc3hiox2pdLVmiEO}
      seconds: [0.0, 0.0]
      body: '{"model":"claude-sonnet-5-5","id":"msg_01e4jTxlNZBSxLuBSL34o7He","type":"message","role":"assistant","content":[{"type":"text","text":""}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":73,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":11,"service_tier":"standard"}}'
