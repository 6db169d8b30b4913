//! Model providers and prompts.
