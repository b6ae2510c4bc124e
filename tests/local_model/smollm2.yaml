# Recorded by `make record-local` from a real model, on loopback. It is not from Anthropic or OpenAI.
# Model: HuggingFaceTB/SmolLM2-135M-Instruct (licence: Apache-2.0), converted to F16 GGUF, at temperature 0.
# Server: llama.cpp's llama-server, version 1 (3c585b3), conda package llama.cpp-9222-cpu_mkl_h261e0c4_0.
looptape: 1
replies:
  - text: The capital of France is Paris.
    usage: {input_tokens: 37, output_tokens: 8}
    request:
      call: 1
      api: anthropic-messages
      body:
        max_tokens: 24
        model: SmolLM2-135M-Instruct
        messages: [{role: user, content: 'What is the capital of France?'}]
    recorded:
      seconds: [1.35, 0]
      body: '{"id":"chatcmpl-eNsTiKHApOB6WtCABb1Iw28zEr4mnFPT","type":"message","role":"assistant","content":[{"type":"text","text":""}],"model":"SmolLM2-135M-Instruct","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":0,"input_tokens":37,"output_tokens":8}}'

  - text: The capital of Japan is Tokyo.
    usage: {input_tokens: 19, output_tokens: 8, cache_read_input_tokens: 44}
    request:
      call: 2
      continues: 1
      body: {messages: [{role: user, content: 'And what is the capital of Japan?'}]}
    recorded:
      seconds: [1.64, 1.13]
      body: '{"id":"chatcmpl-gp7TnCRXpSNEEtF4nzvZTpDhwKMCR4tG","type":"message","role":"assistant","content":[{"type":"text","text":""}],"model":"SmolLM2-135M-Instruct","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":44,"input_tokens":19,"output_tokens":8}}'
      checksum: d4fcda22
      events: '[{"type":"message_start","message":{"$":[],"but":{"content":[],"stop_reason":null,"usage":{"cache_read_input_tokens":44,"input_tokens":19,"output_tokens":0}}}},{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":{"$":["content",0,"text"],"cuts":[0,3,11,14,20,23,29,30]}}},{"type":"content_block_stop","index":0},{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":8}},{"type":"message_stop"}]'

  - text: The capital of France is Paris.
    usage: {input_tokens: 1, output_tokens: 8, cache_read_input_tokens: 36}
    request:
      call: 3
      api: openai-chat
      body:
        model: SmolLM2-135M-Instruct
        max_tokens: 24
        messages: [{role: user, content: 'What is the capital of France?'}]
    recorded:
      seconds: [1.01, 0]
      body: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":""}}],"created":1798236693,"model":"SmolLM2-135M-Instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":8,"prompt_tokens":37,"total_tokens":45,"prompt_tokens_details":{"cached_tokens":36}},"id":"chatcmpl-5UD3h9YLttSHNQCOJQgOKmV9tgji6TxL","timings":{"cache_n":36,"prompt_n":1,"prompt_ms":196.064,"prompt_per_token_ms":196.064,"prompt_per_second":5.10037538762853,"predicted_n":8,"predicted_ms":806.069,"predicted_per_token_ms":100.758625,"predicted_per_second":9.924708678785564}}'

  - text: The capital of Japan is Tokyo.
    request:
      call: 4
      continues: 3
      body: {messages: [{role: user, content: 'And what is the capital of Japan?'}]}
    recorded:
      seconds: [1.57, 0.83]
      body: '{"choices":[{"index":0,"message":{"role":"assistant","content":""},"finish_reason":"stop"}],"created":1798236696,"id":"chatcmpl-93FYo9vaAHa5ZONo2rTRHd0pBbYECBZv","model":"SmolLM2-135M-Instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion","timings":{"cache_n":44,"prompt_n":19,"prompt_ms":1568.433,"prompt_per_token_ms":82.5491052631579,"prompt_per_second":12.114001681933496,"predicted_n":8,"predicted_ms":826.317,"predicted_per_token_ms":103.289625,"predicted_per_second":9.681514479309998}}'
      checksum: 88fc0bd5
      events: '[{"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798236695,"id":{"$":["id"]},"model":"SmolLM2-135M-Instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"},{"choices":[{"finish_reason":null,"index":0,"delta":{"content":{"$":["choices",0,"message","content"],"cuts":[0,3,11,14,20,23,29]}}}],"created":1798236695,"id":"chatcmpl-93FYo9vaAHa5ZONo2rTRHd0pBbYECBZv","model":"SmolLM2-135M-Instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"},{"choices":[{"finish_reason":null,"index":0,"delta":{"content":{"$":["choices",0,"message","content"],"cuts":[29,30]}}}],"created":1798236696,"id":"chatcmpl-93FYo9vaAHa5ZONo2rTRHd0pBbYECBZv","model":"SmolLM2-135M-Instruct","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"},{"$":[],"but":{"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"object":"chat.completion.chunk"}},"data: [DONE]"]'

  - text: The capital of France is Paris.
    usage: {input_tokens: 1, output_tokens: 8, cache_read_input_tokens: 36}
    request:
      call: 5
      api: openai-responses
      body:
        model: SmolLM2-135M-Instruct
        max_output_tokens: 24
        input: [{type: message, role: user, content: 'What is the capital of France?'}]
    recorded:
      seconds: [1.4, 0]
      body: '{"completed_at":1798236697,"created_at":1798236697,"id":"resp_Q0K0JKTvgBMuJc3PL6q7BibOYZR0WLl0","model":"SmolLM2-135M-Instruct","object":"response","output":[{"content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"id":"msg_Crzd0qjQ3Pb7TkDhJbNfvRV89baCzDpA","role":"assistant","status":"completed","type":"message"}],"status":"completed","usage":{"input_tokens":37,"output_tokens":8,"total_tokens":45,"input_tokens_details":{"cached_tokens":36}}}'

  - text: The capital of Japan is Tokyo.
    usage: {input_tokens: 19, output_tokens: 8, cache_read_input_tokens: 44}
    request:
      call: 6
      continues: 5
      body: {input: [{type: message, role: user, content: 'And what is the capital of Japan?'}]}
    recorded:
      seconds: [2.2, 1.48]
      body: '{"id":"resp_LQ91jstMFNsJ6ZkbcuKeXrkZtU6YGydv","object":"response","created_at":1798236701,"status":"completed","model":"SmolLM2-135M-Instruct","output":[{"type":"message","status":"completed","id":"msg_1dF7AaVCUaOvqotlFQeZyrE8wZjGU8s0","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":""}],"role":"assistant"}],"usage":{"input_tokens":63,"output_tokens":8,"total_tokens":71,"input_tokens_details":{"cached_tokens":44}}}'
      checksum: 683ce373
      events: '[{"type":"response.created","response":{"id":{"$":["id"]},"object":"response","status":"in_progress"}},{"type":"response.in_progress","response":{"id":{"$":["id"]},"object":"response","status":"in_progress"}},{"type":"response.output_item.added","item":{"content":[],"id":{"$":["output",0,"id"]},"role":"assistant","status":"in_progress","type":"message"}},{"type":"response.content_part.added","item_id":{"$":["output",0,"id"]},"part":{"type":"output_text","text":""}},{"type":"response.output_text.delta","item_id":"msg_1dF7AaVCUaOvqotlFQeZyrE8wZjGU8s0","delta":{"$":["output",0,"content",0,"text"],"cuts":[0,3,11,14,20,23,29,30]}},{"type":"response.output_text.done","item_id":{"$":["output",0,"id"]},"text":{"$":["output",0,"content",0,"text"]}},{"type":"response.content_part.done","item_id":{"$":["output",0,"id"]},"part":{"$":["output",0,"content",0]}},{"type":"response.output_item.done","item":{"$":["output",0]}},{"type":"response.completed","response":{"$":[]}}]'
