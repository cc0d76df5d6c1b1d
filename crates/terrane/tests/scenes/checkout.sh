# The top of a checkout: the examples' sources, without any state that a reader has left there.
for file in "$PROJECT"/examples/*/*; do
  copy=${file#"$PROJECT"/}
  [[ -d $file || $file = *.tfstate* ]] || { mkdir -p "${copy%/*}" && cp "$file" "$copy"; }
done
