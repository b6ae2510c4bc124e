looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:29+00:00/2026-12-30T08:02:31+00:00']
  fields: [client_metadata, metadata, prompt_cache_key, safety_identifier, user]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 87d38941-6004-4f5d-b80f-028a0d6eba3d, token: '[redacted]'}
      id: call_qmfCtV6Nn4ZRiLxIFtdBvezB
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: openai-responses
      body:
        model: gpt-5.5
        max_output_tokens: 1024
        tools:
          - type: function
            name: close_ticket
            description: Close a ticket.
            parameters:
              title: close_ticket
              type: object
              properties: {ticket: {type: string}, token: {type: string}}
              required: [ticket, token]
              additionalProperties: false
            strict: false
        input:
          - role: user
            content: Close ticket 87d38941-6004-4f5d-b80f-028a0d6eba3d with the token [redacted] please.
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      echo: '{"background":false,"instructions":null,"max_output_tokens":1024,"max_tool_calls":null,"metadata":{},"parallel_tool_calls":true,"prompt_cache_key":null,"reasoning":{"effort":null,"summary":null},"safety_identifier":null,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tools":[{"description":"Close a ticket.","parameters":{"title":"close_ticket","type":"object","properties":{"ticket":{"type":"string"},"token":{"type":"string"}},"required":["ticket","token"],"additionalProperties":false},"strict":false,"type":"function","name":"close_ticket"}],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null}'
      body: '{"id":"resp_f7512a9a89dce44765a7c508dbb99070142e7a122502b219cb","object":"response","created_at":1798617749,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"fc_5a77f47a262d7c58c074712b84fa73ff047ff72f1e042cd468","type":"function_call","status":"completed","arguments":"","call_id":"","name":""}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":41,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":17,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":58}}'

  - text: Ticket 87d38941-6004-4f5d-b80f-028a0d6eba3d is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        input:
          - type: function_call_output
            call_id: call_qmfCtV6Nn4ZRiLxIFtdBvezB
            output: closed in Tromsø
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"resp_4132e6d9f7bbccfdf539b21cec6d4d10f46c66061df088ac13","object":"response","created_at":1798617750,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"msg_781b75983b157e5fcda18d71cb5a290dfd690127863ad73cc1","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant","phase":"final_answer"}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":73,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":11,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":84}}'
