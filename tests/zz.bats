load lib/common
@test "ig" { put i.ini '[network]' 'ignore = a.example.com'; run weir -p ./i.ini curl -s https://a.example.com; echo "$output" >&3; weirctl log >&3; }
