#!/bin/sh
# The flash sale's shell buyer: each buyer is one `zklock run`. README.md has the contract.
set -eu

if [ "$1" = --buy ]; then
    stock_file=$2 name=$3
    left=$(cat "$stock_file")
    if [ "${left:-0}" -gt 0 ]; then
        sleep 0.05
        echo $((left - 1)) >"$stock_file"
        echo "sold $name $ZKLOCK_TOKEN $((left - 1))"
    else
        echo "missed $name"
    fi
    exit
fi

echo ready
while read -r name lock_path; do
    # A buyer that fails ends this program, and so the sale.
    target/release/zklock run -q --identifier "$name" "$lock_path" -- sh "$0" --buy "$1" "$name" || kill $$ &
done
wait
