"""What only a whole log can show. The learner's windows forget, and it cannot look ahead."""
