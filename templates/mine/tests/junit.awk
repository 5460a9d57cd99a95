# Turns JUnit XML into lines of results.txt. Each record starts at a tag.
BEGIN { RS = "<" }

function attribute(key,    value) {
  if (!match($0, "[ \t\r\n]" key "=(\"[^\"]*\"|'[^']*')")) return ""
  value = substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4)
  gsub(/&lt;/, "<", value); gsub(/&gt;/, ">", value); gsub(/&quot;/, "\"", value); gsub(/&apos;/, "'", value)
  gsub(/&amp;/, "\\&", value); gsub(/[\t\r\n]+/, " ", value)
  return value
}

function finish() {
  if (name != "") print status "\t" name
  name = ""
}

# What a test printed may look like tags.
/^!\[CDATA\[/ { inText = 1 }
inText { if (index($0, "]]>")) inText = 0; next }

/^testcase[ \t\r\n]/ {
  finish()
  group = attribute("classname")
  name = (group == "" ? "" : group " > ") attribute("name")
  status = attribute("status") ~ /^(notrun|disabled|skipped)$/ ? "skip" : "pass"
  if ($0 ~ /\/>[ \t\r\n]*$/) finish()
}
/^(failure|error)[ \t\r\n>\/]/ { status = "fail" }
/^skipped[ \t\r\n>\/]/ { if (status == "pass") status = "skip" }
/^\/testcase/ { finish() }
