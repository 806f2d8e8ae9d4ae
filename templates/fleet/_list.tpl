{{/*
Writes .items as a JSON list, one a line, while they fit in .room.bytes. It makes
one pass for each list of healths in .passes, and counts the items that did not
fit in .room.omitted, under .name.
*/}}
{{- define "fleet.list" -}}
{{- $room := .room.bytes }}
{{- $omitted := 0 }}
{{- $separator := "" -}}
[
{{- range $healths := .passes }}
{{- range $.items }}
{{- if has .health $healths }}
{{- $line := toJson . }}
{{- $room = sub $room (add 3 (len $line)) }}
{{- if lt $room 0 }}
{{- $omitted = add1 $omitted }}
{{- else }}{{ $separator }}
     {{ $line }}
{{- $separator = "," }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}
]
{{- $_ := set .room "bytes" $room }}
{{- $_ := set .room.omitted .name $omitted }}
{{- end }}
