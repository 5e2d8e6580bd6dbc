[NAME]
pixgauge \- exact image measurements over HTTP, on a GPU or the CPU
[EXAMPLES]
Start the daemon, then find an icon in a screenshot:
.PP
.EX
pixgauge &
cd /usr/share/doc/pixgauge
curl \-F image=@samples/screen.png \-F template=@samples/icon.png localhost:8080/v1/match
.EE
[FILES]
.TP
.I /etc/default/pixgauge
The variables of
.BR pixgauge.service .
[SEE ALSO]
The manual is in
.IR /usr/share/doc/pixgauge .
A running daemon has a playground at / and describes its API at /openapi.yaml.
