"""A camera as a depth sensor, from messages to messages. The node and `infer` both run this."""
