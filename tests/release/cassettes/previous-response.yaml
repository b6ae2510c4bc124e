# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies:
  - text: Hello, Ada.
    usage: {input_tokens: 9, output_tokens: 4}
    request:
      call: 1
      api: openai-responses
      body: {model: gpt-5.5, input: [{role: user, content: My name is Ada.}]}
    recorded:
      headers: {x-request-id: req_317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      echo: '{"background":false,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"metadata":{},"parallel_tool_calls":true,"prompt_cache_key":null,"reasoning":{"effort":null,"summary":null},"safety_identifier":null,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tools":[],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","user":null}'
      body: '{"id":"resp_c12f966650ffb1c657771871d7438236d710a50918731fb8bc","object":"response","created_at":1798282452,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"msg_67b5f4f09f4dade5b457f92d92a6fca446211b70e19a611222","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"}],"previous_response_id":null,"service_tier":"default","usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":4,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":13}}'

  - text: You are Ada.
    usage: {input_tokens: 21, output_tokens: 4}
    request: {call: 2, continues: 1, body: {input: [{role: user, content: 'What is my name?'}]}}
    recorded:
      headers: {x-request-id: req_f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"id":"resp_5c283167eaf7cadaa01e31f34559079a9027ba17794b655e93","object":"response","created_at":1798282452,"status":"completed","error":null,"incomplete_details":null,"model":"gpt-5.5","output":[{"id":"msg_ffbb2da19c8354dc3273ebcd9fd591b5056923dd810126c6e9","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"}],"previous_response_id":"resp_c12f966650ffb1c657771871d7438236d710a50918731fb8bc","service_tier":"default","usage":{"input_tokens":21,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":4,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":25}}'
