# Both receivers are empty, so alerts only show in Alertmanager and Grafana. Add your own mail, chat or pager.
route:
  receiver: service
  group_by: [alertname, site]
  routes:
    - matchers: ['audience="operations"']
      receiver: operations

receivers:
  - name: service
  - name: operations
