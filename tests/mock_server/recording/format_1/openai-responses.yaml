# Recorded from a scripted looptape server, and not from a model.
looptape: 1
replies:
  - thinking: Two orders.
    text: Looking.
    tool_use:
      - name: get_order_status
        input: {order_id: '481516'}
        id: call_ZwlUfGB1cGc9cpQFyn7rIXBF
      - name: get_order_status
        input: {order_id: '2342'}
        id: call_cyp5DmZDWVDFQBwrZCaOM0Ko
    usage: {input_tokens: 52, output_tokens: 28}
    request:
      call: 1
      api: openai-responses
      body:
        model: gpt-test
        tools:
          - type: function
            name: get_order_status
            parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
        input: [{role: user, content: 'Where is order 481516?'}]
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      echo: '{"background":false,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"metadata":{},"parallel_tool_calls":true,"prompt_cache_key":null,"reasoning":{"effort":null,"summary":null},"safety_identifier":null,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tools":[{"description":null,"parameters":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]},"strict":false,"type":"function","name":"get_order_status"}],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null}'
      body: '{"id":"resp_e67a67bdd9837a022c6e4dd565e6793c6a1b5cbc3c519eda74","object":"response","created_at":1798236861,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-test","output":[{"id":"rs_015c8ed1378816747d63b99cb4b4621136d603aa1d0aa052ee","type":"reasoning","encrypted_content":"gAAAAAB7PwFxyesRHeXwQw89y7qweXWnWzHIvQJIcy1CBxiUN56E0wEaHiC1tm7v8ZIGjF2I9xlL9awEMYpDLNIFQw8XZ6vqwFc1lFMnWAPZPYNZOHZZny2rN4uRYljIdHRiy9LdvDWQiJAZWGtnnC2wdRjnVaDQEdd9QrdWAcnsgdN5TIrFvg38","summary":[{"type":"summary_text","text":""}]},{"id":"msg_092f0b8eb75da735133c759001f43935bf243ae3aaab6465e0","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"},{"id":"fc_f219994d85bdd215b38dcc8c5583edff89e86ce42af02ffab5","type":"function_call","status":"completed","arguments":"","call_id":"","name":""},{"id":"fc_7bc172187200cbb9150f1649f3060e5b25cc118f77a00b3308","type":"function_call","status":"completed","arguments":"","call_id":"","name":""}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":52,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":28,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":80}}'
      checksum: fb791cb9
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"summary":[]}},"sequence_number":"$"},{"type":"response.reasoning_summary_part.added","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"part":{"type":"summary_text","text":""},"sequence_number":"$"},{"type":"response.reasoning_summary_text.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"delta":{"$":["output",0,"summary",0,"text"],"cuts":[0,3,11]},"sequence_number":"$"},{"type":"response.reasoning_summary_text.done","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"text":{"$":["output",0,"summary",0,"text"]},"sequence_number":"$"},{"type":"response.reasoning_summary_part.done","item_id":{"$":["output",0,"id"]},"output_index":0,"summary_index":0,"part":{"$":["output",0,"summary",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.output_item.added","output_index":1,"item":{"$":["output",1],"but":{"status":"in_progress","content":[]}},"sequence_number":"$"},{"type":"response.content_part.added","item_id":{"$":["output",1,"id"]},"output_index":1,"content_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":""},"sequence_number":"$"},{"type":"response.output_text.delta","item_id":{"$":["output",1,"id"]},"output_index":1,"content_index":0,"logprobs":[],"delta":{"$":["output",1,"content",0,"text"]},"sequence_number":"$"},{"type":"response.output_text.done","item_id":{"$":["output",1,"id"]},"output_index":1,"content_index":0,"logprobs":[],"text":{"$":["output",1,"content",0,"text"]},"sequence_number":"$"},{"type":"response.content_part.done","item_id":{"$":["output",1,"id"]},"output_index":1,"content_index":0,"part":{"$":["output",1,"content",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":1,"item":{"$":["output",1]},"sequence_number":"$"},{"type":"response.output_item.added","output_index":2,"item":{"$":["output",2],"but":{"status":"in_progress","arguments":""}},"sequence_number":"$"},{"type":"response.function_call_arguments.delta","item_id":{"$":["output",2,"id"]},"output_index":2,"delta":{"$":["output",2,"arguments"],"cuts":[0,7,14,21]},"sequence_number":"$"},{"type":"response.function_call_arguments.done","item_id":{"$":["output",2,"id"]},"output_index":2,"arguments":{"$":["output",2,"arguments"]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":2,"item":{"$":["output",2]},"sequence_number":"$"},{"type":"response.output_item.added","output_index":3,"item":{"$":["output",3],"but":{"status":"in_progress","arguments":""}},"sequence_number":"$"},{"type":"response.function_call_arguments.delta","item_id":{"$":["output",3,"id"]},"output_index":3,"delta":{"$":["output",3,"arguments"],"cuts":[0,6,12,18,19]},"sequence_number":"$"},{"type":"response.function_call_arguments.done","item_id":{"$":["output",3,"id"]},"output_index":3,"arguments":{"$":["output",3,"arguments"]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":3,"item":{"$":["output",3]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'

  - text: |
      Dear customer,  
      	your order has shipped. 🎉
    usage: {input_tokens: 343, output_tokens: 14}
    request:
      call: 2
      continues: 1
      body:
        input:
          - type: function_call_output
            call_id: call_ZwlUfGB1cGc9cpQFyn7rIXBF
            output: shipped
          - type: function_call_output
            call_id: call_cyp5DmZDWVDFQBwrZCaOM0Ko
            output: shipped
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"resp_00b3f1e871316dba6002b6333118f095e630c63b99fd4ffe26","object":"response","created_at":1798236862,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-test","output":[{"id":"msg_c5d7ba8f056d292fff7e4154c9f0ba2b62191c8de714dcfb72","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":343,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":14,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":357}}'
      checksum: 5822e391
      events: '[{"type":"response.created","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.in_progress","response":{"$":[],"but":{"status":"in_progress","output":[],"usage":null}},"sequence_number":"$"},{"type":"response.output_item.added","output_index":0,"item":{"$":["output",0],"but":{"status":"in_progress","content":[]}},"sequence_number":"$"},{"type":"response.content_part.added","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":""},"sequence_number":"$"},{"type":"response.output_text.delta","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"delta":{"$":["output",0,"content",0,"text"],"cuts":[0,4,14,22,28,32,41,43,44]},"sequence_number":"$"},{"type":"response.output_text.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"logprobs":[],"text":{"$":["output",0,"content",0,"text"]},"sequence_number":"$"},{"type":"response.content_part.done","item_id":{"$":["output",0,"id"]},"output_index":0,"content_index":0,"part":{"$":["output",0,"content",0]},"sequence_number":"$"},{"type":"response.output_item.done","output_index":0,"item":{"$":["output",0]},"sequence_number":"$"},{"type":"response.completed","response":{"$":[]},"sequence_number":"$"}]'
