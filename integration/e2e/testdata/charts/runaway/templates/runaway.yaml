{{- if .Values.doubling }}{{ $s := "x" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}{{ end }}
{{- if .Values.looping }}{{ range until 3000 }}{{ range until 3000 }}{{ range until 3000 }}{{ range until 3000 }}{{ end }}{{ end }}{{ end }}{{ end }}{{ end }}
{{- if .Values.hoarding }}{{ $all := list }}{{ range until 1000 }}{{ $all = append $all (repeat 4000000 "x") }}{{ end }}{{ end }}
