%{ for name, h in hosts ~}
${h} ${upper(name)}
%{ endfor ~}
$${literal} \n
