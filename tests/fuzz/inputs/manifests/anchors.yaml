apiVersion: v1
items:
- &node
  kind: Node
  apiVersion: v1
  metadata: {name: a, annotations: {note: "1:30", when: !!str 2025-01-02, '<': ~}}
  status: {capacity: {cpu: 010, pods: 1_0}}
- <<: [*node]
  text: |
    two
    lines
kind: List
