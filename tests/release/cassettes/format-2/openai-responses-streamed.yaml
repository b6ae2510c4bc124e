looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:30+00:00/2026-12-30T08:02:31+00:00']
  fields: [client_metadata, metadata, prompt_cache_key, safety_identifier, user]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: d79c03c1-a867-4884-9c55-93e37943d691, token: '[redacted]'}
      id: call_XKSBiRhjnMYbPukdxFboK5Wn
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
            content: Close ticket d79c03c1-a867-4884-9c55-93e37943d691 with the token [redacted] please.
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      echo: '{"background":false,"instructions":null,"max_output_tokens":1024,"max_tool_calls":null,"metadata":{},"parallel_tool_calls":true,"prompt_cache_key":null,"reasoning":{"effort":null,"summary":null},"safety_identifier":null,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tools":[{"description":"Close a ticket.","parameters":{"title":"close_ticket","type":"object","properties":{"ticket":{"type":"string"},"token":{"type":"string"}},"required":["ticket","token"],"additionalProperties":false},"strict":false,"type":"function","name":"close_ticket"}],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null}'
      body: '{"id":"resp_d3a6174ffb330ec47fc5a3e4248acd67e6f38b8ead2e15bebc","object":"response","created_at":1798617750,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"fc_99f88681eed5926fd370966fd378b21806c07cfe91fcf98bb6","type":"function_call","status":"completed","arguments":"","call_id":"","name":""}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":41,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":17,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":58}}'
      checksum: '54424e01'
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"status":"in_progress","arguments":""}},"sequence_number":"$"},{"type":"response.function_call_arguments.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"delta":{"$":["output",0,"arguments"],"cuts":[0,8,16,24,32,40,48,56,68,68,68,68,68,70]},"sequence_number":"$"},{"type":"response.function_call_arguments.done","item_id":{"$":["output",0,"id"]},"output_index":0,"arguments":{"$":["output",0,"arguments"]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'

  - text: Ticket d79c03c1-a867-4884-9c55-93e37943d691 is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        input:
          - type: function_call_output
            call_id: call_XKSBiRhjnMYbPukdxFboK5Wn
            output: closed in Tromsø
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"resp_c89c51ede743615012d81538ba069fb83265662e2a9adcd587","object":"response","created_at":1798617750,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"msg_e3f07eb7a6c3bb2102fa4d10aa14c8f48141005e262f3c1129","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant","phase":"final_answer"}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":73,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":11,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":84}}'
      checksum: ba87a478
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"status":"in_progress","content":[]}},"sequence_number":"$"},{"type":"response.content_part.added","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":""},"sequence_number":"$"},{"type":"response.output_text.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"delta":{"$":["output",0,"content",0,"text"],"cuts":[0,6,23,39,43,46,54]},"sequence_number":"$"},{"type":"response.output_text.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"text":{"$":["output",0,"content",0,"text"]},"sequence_number":"$"},{"type":"response.content_part.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"$":["output",0,"content",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'
