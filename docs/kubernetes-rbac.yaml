# The least that ahe needs, in one namespace. See guides/sandboxes.md.
#   kubectl apply -n NAMESPACE -f kubernetes-rbac.yaml
#   kubectl create rolebinding ahe -n NAMESPACE --role ahe --user YOU
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ahe
rules:
  # patch is only for tasks whose network changes between phases.
  - apiGroups: ['']
    resources: [pods]
    verbs: [create, list, watch, delete, patch]
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [create, get]
  # For a second container, which keeps the tests from the processes that an agent leaves running.
  - apiGroups: ['']
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  # Only for tasks that set variables. ahe reads no secret.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  # Only for no-network tasks.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list, delete]
