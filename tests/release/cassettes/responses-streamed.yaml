# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - thinking: I need the weather.
    tool_use: {name: get_weather, input: {city: Tromsø}, id: call_frozen}
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: openai-responses
      body:
        model: gpt-5.5
        include: [reasoning.encrypted_content]
        reasoning: {summary: auto}
        store: false
        tools:
          - type: function
            name: get_weather
            parameters: {type: object, properties: {city: {type: string}}, required: [city]}
        input: [{role: user, content: 'Is it cold in Tromsø?'}]
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      echo: '{"background":false,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"metadata":{},"parallel_tool_calls":true,"prompt_cache_key":null,"reasoning":{"summary":"auto"},"safety_identifier":null,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tools":[{"description":null,"parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]},"strict":false,"type":"function","name":"get_weather"}],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null}'
      body: '{"id":"resp_3b589173e1d97c062fe3d85c1639502fd9bbbefb99ba752025","object":"response","created_at":1798282451,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"rs_5e5e8c6b0b7161ff073d3e2b53408d13a56bb55ca6138713f0","type":"reasoning","encrypted_content":"gAAAAABLWaMd3K56KJjYVeq9tJ9oNeF2jzeG7anr3Jb1C3tXxS5TY2UADdERx1BaWPQS5X4EnerwHkR3rLNctXXTySUl63WaAoo64E9j4murU0pnQ199zLxTmHqyaC8C3Hq1YxP5Tm0OAKNqDjqHgFdAG8JIMgIYW8wFIp0NDS1NXTowQqn2eP6a","summary":[{"type":"summary_text","text":""}]},{"id":"fc_fad3eb1a59ffac6ba59e69a61806aa1bfacf38ce37ff579a54","type":"function_call","status":"completed","arguments":"","call_id":"","name":""}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":41,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":17,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":58}}'
      checksum: 05dfd299
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"summary":[]}},"sequence_number":"$"},{"type":"response.reasoning_summary_part.added","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"part":{"type":"summary_text","text":""},"sequence_number":"$"},{"type":"response.reasoning_summary_text.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"delta":{"$":["output",0,"summary",0,"text"],"cuts":[0,1,6,10,19]},"sequence_number":"$"},{"type":"response.reasoning_summary_text.done","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"text":{"$":["output",0,"summary",0,"text"]},"sequence_number":"$"},{"type":"response.reasoning_summary_part.done","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"part":{"$":["output",0,"summary",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.output_item.added","output_index":1,"item":{"$":["output",1],"but":{"status":"in_progress","arguments":""}},"sequence_number":"$"},{"type":"response.function_call_arguments.delta","item_id":{"$":["output",1,"id"]},"output_index":1,"delta":{"$":["output",1,"arguments"],"cuts":[0,5,10,15,17]},"sequence_number":"$"},{"type":"response.function_call_arguments.done","item_id":{"$":["output",1,"id"]},"output_index":1,"arguments":{"$":["output",1,"arguments"]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":1,"item":{"$":["output",1]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'

  - text: Yes, it is 3°C in Tromsø.
    usage: {input_tokens: 73, output_tokens: 11, cache_read_input_tokens: 5}
    request:
      call: 2
      continues: 1
      body: {input: [{type: function_call_output, call_id: call_frozen, output: 3°C}]}
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"resp_c8ce6518f81b16f582fe77c617e6ff895e5b9b37aa6fe38a32","object":"response","created_at":1798282451,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"msg_59855628ad69fc0e831ca1f6f159db464533663d9a2b6c8e0c","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":78,"input_tokens_details":{"cached_tokens":5,"cache_write_tokens":0},"output_tokens":11,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":89}}'
      checksum: 5362baf0
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"status":"in_progress","content":[]}},"sequence_number":"$"},{"type":"response.content_part.added","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":""},"sequence_number":"$"},{"type":"response.output_text.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"delta":{"$":["output",0,"content",0,"text"],"cuts":[0,4,7,10,14,17,25]},"sequence_number":"$"},{"type":"response.output_text.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"text":{"$":["output",0,"content",0,"text"]},"sequence_number":"$"},{"type":"response.content_part.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"$":["output",0,"content",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'
