title: Relative test error on Darcy flow
note: >
  DASH's published figure is that of Table 10.5.
columns:
  s85: {label: "s = 85", task: darcy-85, metric: relative_l2}
  s106: {label: "s = 106", task: darcy-106, metric: relative_l2}
  s141: {label: "s = 141", task: darcy-141, metric: relative_l2}
  s211: {label: "s = 211", task: darcy-211, metric: relative_l2}
  s421: {label: "s = 421", task: darcy-421, metric: relative_l2}
rows:
  - name: NN
    published: {s85: "0.1716", s141: "0.1716", s211: "0.1716", s421: "0.1716"}
  - name: GCN
    published: {s85: "0.0253", s141: "0.0493", s211: "0.0727", s421: "0.1097"}
  - name: FCN
    published: {s85: "0.0299", s141: "0.0298", s211: "0.0298", s421: "0.0299"}
  - name: PCANN
    published: {s85: "0.0244", s141: "0.0251", s211: "0.0255", s421: "0.0259"}
  - name: GNO
    published: {s85: "0.0346", s141: "0.0332", s211: "0.0342", s421: "0.0369"}
  - name: LNO
    published: {s85: "0.0520", s141: "0.0461", s211: "0.0445"}
  - name: MGNO
    published: {s85: "0.0416", s141: "0.0428", s211: "0.0428", s421: "0.0420"}
  - name: FNO of Li et al.
    published: {s85: "0.0108", s141: "0.0109", s211: "0.0109", s421: "0.0098"}
  - name: CNN
    method: cnn
    published: {s85: "0.0404", s106: "0.0495", s141: "0.0613", s211: "0.0813", s421: "0.1150"}
  - name: FNO
    method: fno
    published: {s85: "0.0096", s106: "0.0092", s141: "0.0091", s211: "0.0091", s421: "0.0091"}
  - name: CNN XD
    method: xd
    published: {s85: "0.0065", s106: "0.0065", s141: "0.0065", s211: "0.0071", s421: "0.0066"}
  - name: FNO XD
    method: fno-xd
    published: {s85: "0.0082", s106: "0.0079", s141: "0.0077", s211: "0.0076", s421: "0.0074"}
  - name: DASH
    method: dash
    published: {s85: "0.0079 ± 0.002"}
    published_hours: {darcy-85: 5.3}
