looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:30+00:00/2026-12-30T08:02:32+00:00']
  fields: [requestMetadata]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 124cd3d5-e8a5-42be-ae54-74b117f5b27d, token: '[redacted]'}
      id: tooluse_OqbGxhAopRtYvUyMbKBjZL
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: bedrock-converse
      body:
        inferenceConfig: {maxTokens: 1024}
        toolConfig:
          tools:
            - toolSpec:
                name: close_ticket
                description: Close a ticket.
                inputSchema:
                  json:
                    title: close_ticket
                    type: object
                    properties: {ticket: {type: string}, token: {type: string}}
                    required: [ticket, token]
                    additionalProperties: false
        model: global.anthropic.claude-sonnet-4-6
        messages:
          - role: user
            content:
              - text: Close ticket 124cd3d5-e8a5-42be-ae54-74b117f5b27d with the token [redacted] please.
    recorded:
      headers: {x-amzn-requestid: 317e11b8-637e-527b-da1f-826411795665}
      seconds: [0.0, 0.01]
      body: '{"output":{"message":{"role":"assistant","content":[{"toolUse":{"toolUseId":"","name":"","input":{}}}]}},"stopReason":"tool_use","usage":{"inputTokens":41,"outputTokens":17,"totalTokens":58},"metrics":{"latencyMs":0}}'

  - text: Ticket 124cd3d5-e8a5-42be-ae54-74b117f5b27d is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        messages:
          - role: user
            content:
              - toolResult: {toolUseId: tooluse_OqbGxhAopRtYvUyMbKBjZL, content: [{text: closed in Tromsø}]}
    recorded:
      headers: {x-amzn-requestid: f3be9821-58fe-6d37-3717-c9f77036f4a9}
      seconds: [0.0, 0.0]
      body: '{"output":{"message":{"role":"assistant","content":[{"text":""}]}},"stopReason":"end_turn","usage":{"inputTokens":73,"outputTokens":11,"totalTokens":84},"metrics":{"latencyMs":0}}'
