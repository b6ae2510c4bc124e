"""Google's generateContent API, on the Developer API and on Vertex AI."""
