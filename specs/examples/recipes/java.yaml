# A keystore and a trust store for a Java service, such as Kafka or Elasticsearch.
# Both are PKCS#12 files. They follow each renewal, and a replacement of the CA.
secrets:
  - name: java.ca
    export: false
    rotation: {overlap: 1h}
    data:
      - {key: tls.key, type: privateKey, algorithm: ecdsa}
      - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: Streams CA}

  - name: java.broker
    data:
      - {key: tls.key, type: privateKey, algorithm: ecdsa}
      - {key: tls.crt, type: certificate, from: tls.key, issuer: java.ca/tls.crt, dnsNames: [broker.streams.svc], organizationalUnits: [Brokers]}
      - {key: ca.crt, type: trustBundle, from: tls.crt}
      - {key: password}
      - {key: keystore.p12, type: keystore, from: tls.crt, passwordFrom: password}
      - {key: truststore.p12, type: keystore, from: ca.crt, passwordFrom: password}
