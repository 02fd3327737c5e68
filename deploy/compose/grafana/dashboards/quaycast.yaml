apiVersion: 1
providers:
  - name: quaycast
    folder: quaycast
    type: file
    options:
      path: /etc/grafana/dashboards
